import './no-eval.ts';
import { createRoot } from 'react-dom/client';
import { App } from './app.tsx';
import { ignoreSecondClick } from './parts/action.ts';
import { resumeSession } from './sign-in-state.ts';

addEventListener('click', ignoreSecondClick, { capture: true });
void resumeSession();
const root = document.getElementById('root');
if (root) createRoot(root).render(<App />);
