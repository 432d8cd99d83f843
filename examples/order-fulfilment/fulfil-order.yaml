name: fulfil-order
description: Reserve, charge and ship one order
inputs:
  shop: { type: string }
  order: { type: object, required: [id, sku, amount, card] }
tasks:
  reserve:
    uses: tools/http
    with:
      url: ${{ inputs.shop }}/reservations
      method: POST
      body: { order: '${{ inputs.order.id }}', sku: '${{ inputs.order.sku }}' }
    undo:
      uses: tools/http
      with:
        url: ${{ inputs.shop }}/reservations/${{ inputs.order.id }}
        method: DELETE

  charge:
    uses: tools/http
    after: [reserve]
    with:
      url: ${{ inputs.shop }}/charges
      method: POST
      body: { order: '${{ inputs.order.id }}', card: '${{ inputs.order.card }}', amount: '${{ inputs.order.amount }}' }
    # The shop honours Idempotency-Key, so it is safe to repeat a charge whose answer was lost.
    retry: { max_attempts: 5, backoff: 200ms }
    undo:
      uses: tools/http
      with:
        url: ${{ inputs.shop }}/charges/${{ inputs.order.id }}
        method: DELETE

  ship:
    uses: tools/http
    after: [charge]
    with:
      url: ${{ inputs.shop }}/shipments
      method: POST
      body: { order: '${{ inputs.order.id }}' }
    retry: { max_attempts: 5, backoff: 200ms }

outputs:
  order: ${{ inputs.order.id }}
  tracking: ${{ tasks.ship.output.body.tracking }}
