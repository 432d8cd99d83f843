import { BadRequestException, Body, Controller, Post } from '@nestjs/common';
import { Braid, BraidError, type Json, type Run } from 'braidflow';

const PLACE_ORDER = {
  name: 'place-order',
  inputs: { quantity: { type: 'integer', minimum: 1 } },
  tasks: { reserve: { uses: 'shop/reserve', with: { quantity: '${{ inputs.quantity }}' } } },
  outputs: { left: '${{ tasks.reserve.output.left }}' },
};

@Controller('orders')
export class OrdersController {
  constructor(private readonly braid: Braid) {}

  @Post()
  async place(@Body() order: Json): Promise<Run> {
    try {
      return await this.braid.start({ definition: PLACE_ORDER, input: order, waitSeconds: 30 });
    } catch (error) {
      throw error instanceof BraidError && error.kind === 'invalid' ? new BadRequestException(error.message) : error;
    }
  }
}
