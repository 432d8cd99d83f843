name: dunning
description: Retry a failed charge on days 1, 3 and 7, stop when the invoice is paid, and suspend the account if it is not
inputs:
  billing: { type: string, description: The URL of the billing service }
  invoice: { type: string }
tasks:
  # The customer may pay by other means at any time: `braid send RUN paid`.
  paid:
    uses: utils/wait_for_event
    stop_on: [charge]

  day_one:
    uses: utils/delay
    with: { duration: 1d }
    stop_on: [paid]

  # Each turn has an idempotency key of its own, so the service does not replay an earlier day's refusal.
  charge:
    uses: tools/http
    after: [day_one]
    with:
      url: ${{ inputs.billing }}/charges
      method: POST
      body: { invoice: '${{ inputs.invoice }}' }
      ok_statuses: [2xx, 402]
    repeat:
      until: ${{ repeat.last.output.status_code != 402 || repeat.index == 2 }}
      every: [2d, 4d]
    stop_on: [paid]

  suspend:
    uses: tools/http
    when: ${{ tasks.charge.output.status_code == 402 }}
    with:
      url: ${{ inputs.billing }}/suspensions
      method: POST
      body: { invoice: '${{ inputs.invoice }}' }

outputs:
  paid: ${{ tasks.suspend.status == 'skipped' }}
