name: expense-approval
description: Ask a manager to approve an expense, and the director if two days pass with no answer
inputs:
  office: { type: string, description: The URL of the service that sends messages and pays }
  employee: { type: string }
  amount: { type: number, exclusiveMinimum: 0 }
tasks:
  ask_manager:
    uses: tools/http
    with:
      url: ${{ inputs.office }}/messages
      method: POST
      body: { to: manager, answer_at: '${{ run.callback_urls.manager }}' }

  manager:
    uses: utils/approver
    after: [ask_manager]
    with:
      message: Pay ${{ inputs.amount }} to ${{ inputs.employee }}?
    timeout: 2d
    # A rejection and a timeout are both failures. Handled, they skip `pay` and do not fail the run.
    on_error: handle

  ask_director:
    uses: tools/http
    after: { manager: failure }
    when: ${{ tasks.manager.error.code == 'TIMEOUT' }}
    with:
      url: ${{ inputs.office }}/messages
      method: POST
      body: { to: director, answer_at: '${{ run.callback_urls.director }}' }

  director:
    uses: utils/approver
    after: [ask_director]
    with:
      message: The manager has not answered. Pay ${{ inputs.amount }} to ${{ inputs.employee }}?
    timeout: 5d
    on_error: handle

  pay:
    uses: tools/http
    after: [manager, director]
    join: any
    with:
      url: ${{ inputs.office }}/payments
      method: POST
      body: { to: '${{ inputs.employee }}', amount: '${{ inputs.amount }}' }

  decline:
    uses: tools/http
    after: { pay: skipped }
    with:
      url: ${{ inputs.office }}/messages
      method: POST
      body: { to: '${{ inputs.employee }}', text: Your expense was not approved. }

outputs:
  paid: ${{ tasks.pay.status == 'success' }}
  escalated: ${{ tasks.ask_director.status == 'success' }}
