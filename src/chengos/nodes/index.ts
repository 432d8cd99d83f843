import type { InlineNode } from '../../engine/node.js';
import { chatInput, chatOutput } from './chat.js';
import { conditionRouter } from './router.js';
import { inputText, llmConfig, preview } from './values.js';

/** The nodes that ChengOS files are built from. Any workflow can use them. */
export const chengosNodes: InlineNode[] = [chatInput, chatOutput, llmConfig, inputText, conditionRouter, preview];
