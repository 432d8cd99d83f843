import { createRoot } from 'react-dom/client';
import { takeKeyFromAddress } from './api/key.js';
import { App } from './app.js';
import './styles/base.css';
import './styles/layout.css';
import './styles/parts.css';
import './styles/graph.css';

takeKeyFromAddress();
// A sign-in link that is pasted into an open console loads no new page.
addEventListener('hashchange', takeKeyFromAddress);

createRoot(document.getElementById('root') as HTMLElement).render(<App />);
