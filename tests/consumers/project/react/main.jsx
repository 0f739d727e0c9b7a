import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Posts } from './Posts.jsx';

createRoot(document.querySelector('main')).render(
  <StrictMode>
    <Posts />
  </StrictMode>,
);
