name: fulfil-orders
description: Charge and ship every open order, and report on the ones that need a person
inputs:
  shop: { type: string, default: 'http://127.0.0.1:7401', description: The URL of the shop service }
tasks:
  orders:
    description: Read the open orders, a page at a time
    uses: tools/http
    with:
      url: ${{ inputs.shop }}/orders
      query:
        page: ${{ repeat.index + 1 }}
    repeat:
      until: ${{ !repeat.last.output.body.has_more }}
      collect: ${{ repeat.last.output.body.orders }}

  fulfil:
    description: Fulfil each order in a run of its own
    uses: tools/batch_subflow
    with:
      workflow_path: ./fulfil-order.yaml
      items: "${{ tasks.orders.collected.flatten().map(order, {'id': order.id, 'shop': inputs.shop, 'order': order}) }}"
      max_concurrency: 20
    on_error: continue # One declined card must not stop the other orders.

  alert:
    description: Tell the shop which orders failed
    uses: tools/http
    when: ${{ tasks.fulfil.output.failed > 0 }}
    with:
      url: ${{ inputs.shop }}/alerts
      method: POST
      body:
        text: ${{ tasks.fulfil.output.summary }}

  report:
    description: Read this run's own record
    uses: nika:inspect
    after: { fulfil: terminal, alert: terminal }
    with: { view: records }

outputs:
  shipped: ${{ tasks.fulfil.output.succeeded }}
  not_shipped: ${{ tasks.fulfil.output.failures.map(item, item.error) }}
  steps: "${{ tasks.report.output.tasks.filter(task, task.id != 'report').map(task, task.id + ': ' + task.status) }}"
