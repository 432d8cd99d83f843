// How each ChengOS node type's ports map onto the Braid node of the same name.
import type { Json, JsonObject } from '../../values/json.js';

export type PortKind = 'text' | 'number' | 'bool' | 'json' | 'any';

export interface NodeType {
  /** The first is where an edge with no port goes. */
  inputs: Record<string, PortKind>;
  /** The inputs that a run's input can fill even though the file leaves them empty. */
  open?: string[];
  /**
   * Inputs that say where a call goes, or what is run or asked. A flat run input, which may be any record with a field of that
   * name, replaces none that is saved, and fills none once the first is saved.
   */
  steering?: string[];
  /** Older spellings of inputs. */
  aliases?: Record<string, string>;
  /** Inputs that do not change the result. */
  ignored?: string[];
  /** Inputs that Braid has nothing for. A file that uses one is refused, unless it holds the value given here. */
  refused?: Record<string, Json>;
  /** Expressions, in which `@` is the task. The first is where an edge with no port starts. */
  outputs: Record<string, string>;
  /** Outputs that Braid has nothing for. */
  leftOut?: string[];
  fixed?: JsonObject;
}

const words = (names: string): string[] => names.split(' ');
const all = <Value>(value: Value, names: string): Record<string, Value> =>
  Object.fromEntries(words(names).map((name) => [name, value]));
const same = (names: string): Record<string, string> =>
  Object.fromEntries(words(names).map((name) => [name, `@.output.${name}`]));
const ifSucceeded = (value: string): string => `(@.status == 'success' ? ${value} : null)`;

const MODEL = {
  inputs: {
    context: 'any',
    llm_config: 'json',
    user_message: 'text',
    instruction_prompt: 'text',
    user_message_rich: 'json',
  },
  open: words('context user_message'),
  steering: ['instruction_prompt'],
  aliases: { system_prompt: 'instruction_prompt' },
} satisfies Partial<NodeType>;

const CALL_INPUTS = {
  ...all<PortKind>('number', 'timeout_seconds max_parallelism child_context_max_bytes'),
  ...all<PortKind>('bool', 'return_child_context return_node_outputs'),
  call_stack: 'json',
} as const;

export const NODE_TYPES: Record<string, NodeType> = {
  'chat/input': {
    inputs: {
      raw_input: 'any',
      context: 'json',
      history: 'json',
      ...all('text', 'conversation_id workspace_id document_id model_override'),
    },
    ignored: words('stream_mode enable_ocr merge_strategy max_file_size_mb'),
    refused: { user_message_rich: null },
    outputs: {
      ...same(
        'user_message context agent_context user_message_rich conversation_id workspace_id document_id model_override',
      ),
      history: '@.output.context.history',
      attachments_json: ifSucceeded("'[]'"),
    },
    leftOut: words('stats ui_event'),
  },
  'chat/output': {
    inputs: { context: 'any' },
    ignored: words('trace artifacts theme autoscroll keep_messages virtualize_threshold display_format show_timestamp'),
    outputs: same('reply message_count'),
    leftOut: words('trace virtualized ui_events stats'),
  },
  'ai/llm_config': {
    inputs: {
      ...all('text', 'model model_override'),
      ...all('number', 'temperature max_tokens top_p frequency_penalty presence_penalty timeout_secs'),
      json_mode: 'bool',
    },
    open: words('model model_override'),
    ignored: words('stream ephemeral compatibility_profile'),
    outputs: same('llm_config'),
  },
  'ai/llm': {
    ...MODEL,
    inputs: { ...MODEL.inputs, response_format: 'any' },
    refused: { image_base64: null, tools: null },
    outputs: same('response context prompt_tokens completion_tokens total_tokens finish_reason tool_calls'),
    leftOut: words('tool_results llm_config'),
  },
  'agent/react_agent': {
    ...MODEL,
    inputs: { ...MODEL.inputs, task: 'text', max_iterations: 'number' },
    open: [...MODEL.open, 'task'],
    refused: { max_tool_calls_per_turn: 0, tools: null },
    outputs: {
      final_answer: '@.output.response',
      ...same('context total_tokens'),
      iterations_used: '@.output.iterations',
      session_id: '@.output.context.?session_id',
      success: "(@.status == 'skipped' ? null : @.status == 'success')",
      status: "(@.status == 'skipped' ? null : @.status == 'success' ? 'completed' : 'failed')",
    },
    leftOut: words(
      'trace requires_review pause_reason suggested_next_action interim_report continuation_policy skill_summary artifacts',
    ),
  },
  'io/input_text': {
    inputs: { text: 'text', json_text: 'text' },
    open: words('text json_text'),
    outputs: same('text length json_value context'),
  },
  'utils/condition_router': {
    inputs: {
      ...all('any', 'context response custom_data'),
      ...all('text', 'payload_source mode match_policy fallback_mode'),
      strict_mode: 'bool',
      branch_fields: 'json',
    },
    open: words('context response custom_data'),
    ignored: ['generate_schema'],
    outputs: { ...same('fallback_out branch_outputs schema_hint'), context_out: '@.output.fallback_out' },
  },
  'utils/delay': {
    inputs: { passthrough: 'any', delay_value: 'number', delay_unit: 'text' },
    aliases: { input: 'passthrough' },
    ignored: ['log_message'],
    refused: { delay_type: 'fixed' },
    outputs: {
      passthrough: '@.output.?passthrough',
      ...all(ifSucceeded("@.output.?passthrough.orValue('')"), 'output context'),
      completed: ifSucceeded('true'),
      actual_delay_ms: ifSucceeded('@.duration_ms'),
    },
    leftOut: words('log_message info'),
  },
  'utils/approver': {
    inputs: { ...all('text', 'action_name description risk_level'), param_summary: 'any' },
    steering: words('action_name description risk_level'),
    refused: { extra_whitelist: null },
    outputs: {
      ...same('approved outcome request_id'),
      approved_out: ifSucceeded('true'),
      reason: "(@.output == null ? null : @.output.reason.orValue(''))",
    },
    leftOut: words('scope whitelist_hit'),
  },
  'utils/preview': {
    inputs: { data: 'any', context: 'any' },
    ignored: words('artifact artifacts artifactUri displayFormat showStats pageLength currentPage'),
    outputs: same('original_data preview_content'),
    leftOut: words('statistics pagination'),
  },
  'tools/http': {
    inputs: { url: 'text', method: 'text', headers: 'json', body: 'any', timeout_seconds: 'number' },
    open: words('url method headers body'),
    steering: words('url method headers'),
    ignored: ['mode'],
    refused: { request_profile: 'general', ...all(null, 'credential_id body_artifact body_artifact_uri') },
    outputs: {
      ...same('body status_code headers'),
      location: '@.output.headers.?location',
      body_mime_type: "@.output.headers[?'content-type']",
      body_truncated: ifSucceeded('false'),
      elapsed_ms: ifSucceeded('@.duration_ms'),
    },
    leftOut: words(
      'mode timeout_seconds credential_used body_preview body_bytes body_sha256 body_artifact retained_bytes download_filename',
    ),
    fixed: { follow_redirects: false, parse_body: false, ok_statuses: ['2xx', '3xx', '4xx', '5xx'] },
  },
  'tools/code_js': {
    inputs: { input: 'any', script: 'text', timeout_ms: 'number', memory_mb: 'number' },
    open: words('input script'),
    steering: ['script'],
    outputs: { result: '@.output.result', stdout: ifSucceeded("@.output.?stdout.orValue('')") },
    leftOut: words('stderr warnings metrics isolation_level'),
  },
  'tools/subflow': {
    inputs: {
      ...all('text', 'workflow_path conversation_id child_session_id response_path context_path'),
      ...all('json', 'input_data child_context agent_context'),
      async_execution: 'bool',
      ...CALL_INPUTS,
    },
    open: words('workflow_path input_data'),
    steering: ['workflow_path'],
    outputs: same('status response result agent_context child_context context_truncated elapsed_ms error summary'),
  },
  'tools/batch_subflow': {
    inputs: { items: 'json', max_concurrency: 'number', ...CALL_INPUTS },
    open: ['items'],
    outputs: same('status results total succeeded failed elapsed_ms summary'),
  },
  'tools/schedule': {
    inputs: {
      ...all(
        'text',
        'mode action status workflow_id label run_at frequency custom_cron timezone task_text target_node_id',
      ),
      ...all('text', 'agent_prompt agent_unattended agent_on_busy'),
      ...all('number', 'id limit offset priority max_retries'),
      params: 'json',
    },
    open: words('action run_at task_text'),
    steering: words('action workflow_id agent_prompt agent_unattended'),
    outputs: same('status data count total error'),
  },
};
