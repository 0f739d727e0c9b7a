// Shows the examples of docs/components.md, which the test writes into this folder.

import { createRoot } from 'react-dom/client';
import { createMemoryRouter, RouterProvider } from 'react-router';
import { FeatureTable } from './FeatureTable.tsx';
import { FeatureScroller } from './FeatureScroller.tsx';
import { routes } from './routes.tsx';

const SCREENS = {
  table: () => <FeatureTable />,
  scroller: () => <FeatureScroller />,
  router: () => <RouterProvider router={createMemoryRouter(routes, { initialEntries: ['/features/7'] })} />,
};

createRoot(document.querySelector('main')).render(SCREENS[location.hash.slice(1)]());
