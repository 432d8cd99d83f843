name: identity-check
description: Start an identity check, and take its verdict from a webhook or from polling, whichever is first
inputs:
  provider: { type: string, description: The URL of the identity service }
  customer: { type: string }
timeout: 1d
tasks:
  check:
    uses: tools/http
    with:
      url: ${{ inputs.provider }}/checks
      method: POST
      body: { customer: '${{ inputs.customer }}', webhook: '${{ run.callback_urls.webhook }}' }

  # A webhook that arrives before `check` has returned is kept for this task.
  webhook:
    uses: utils/wait_for_event
    after: [check]
    stop_on: [poll]

  poll:
    uses: tools/http
    with:
      url: ${{ inputs.provider }}/checks/${{ tasks.check.output.body.id }}
    repeat:
      until: ${{ repeat.last.output.body.verdict != 'pending' }}
      every: [10s, 1m, 5m]
    stop_on: [webhook]

outputs:
  verdict: "${{ tasks.webhook.status == 'success' ? tasks.webhook.output.payload.verdict : tasks.poll.output.body.verdict }}"
  source: "${{ tasks.webhook.status == 'success' ? 'webhook' : 'poll' }}"
