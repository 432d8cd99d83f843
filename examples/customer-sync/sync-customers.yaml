name: sync-customers
description: Fetch a customer export, sync each row to the CRM, and upload a report of the rows that failed
inputs:
  billing: { type: string, description: The URL of the service that has the export }
  crm: { type: string, description: The URL of the CRM }
tasks:
  export:
    description: Fetch the export as a file, however large it is
    uses: tools/http
    with:
      url: ${{ inputs.billing }}/exports/customers.csv
      response: file

  sync:
    description: Sync each row in a run of its own
    uses: tools/batch_subflow
    with:
      workflow_path: ./sync-customer.yaml
      items: ${{ tasks.export.output.body }}
      input_data: { crm: '${{ inputs.crm }}' }
      max_concurrency: 20
      return_node_outputs: false
    on_error: continue # A bad row must not keep the report from being sent.

  unreadable:
    description: Fail if the export as a whole was refused
    uses: utils/fail
    when: ${{ tasks.sync.output.status == 'failed' && tasks.sync.output.total == 0 }}
    with:
      message: ${{ tasks.sync.output.summary }}

  report:
    description: Upload the failed rows with their errors. Once mended, that file can be the next export
    uses: tools/http
    when: ${{ tasks.sync.output.failed > 0 }}
    with:
      url: ${{ inputs.billing }}/reports/failed-customers.csv
      method: PUT
      body: ${{ tasks.sync.output.failures_file }}

outputs:
  synced: ${{ tasks.sync.output.succeeded }}
  failed: ${{ tasks.sync.output.failed }}
