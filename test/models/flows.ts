export const MODELS = ['openai/gpt-4o-mini', 'anthropic/claude-haiku-4-5'];

export const ask = (user_message, inputs = {}, more = {}) => ({
  uses: 'ai/llm',
  with: { user_message, ...inputs },
  ...more,
});

export const agent = (user_message, tools, inputs = {}, more = {}) => ({
  ...ask(user_message, inputs, more),
  uses: 'agent/react_agent',
  tools,
});
