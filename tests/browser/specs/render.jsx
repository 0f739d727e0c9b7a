// Rendering React, under StrictMode.

import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { defer, mountPoint } from '../kit.js';

export function mount() {
  const point = mountPoint();
  const root = createRoot(point.element);
  defer(() => root.unmount());
  return { ...point, render: (node) => root.render(<StrictMode>{node}</StrictMode>) };
}

export const text = ({ rows }) => rows.map((row) => row.item?.title ?? '…').join() || 'blank';
