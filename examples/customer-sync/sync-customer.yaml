name: sync-customer
description: Write one customer to the CRM
express: true
# These say how a row is read: a column headed "Credit Limit" becomes the number `credit_limit`.
inputs:
  crm: { type: string }
  id: { type: string, pattern: '^[\w-]+$' }
  name: { type: string, minLength: 1 }
  credit_limit: { type: number, default: 0 }
  active: { type: boolean, default: true }
tasks:
  save:
    uses: tools/http
    with:
      url: ${{ inputs.crm }}/customers/${{ inputs.id }}
      method: PUT
      body:
        name: ${{ inputs.name }}
        credit_limit: ${{ inputs.credit_limit }}
        active: ${{ inputs.active }}
outputs:
  response: ${{ tasks.save.output.status_code }}
