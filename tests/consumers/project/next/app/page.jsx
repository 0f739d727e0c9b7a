import { Posts } from '../../react/Posts.jsx';

export const dynamic = 'force-dynamic';

export default function Page() {
  // It is old, so the browser refreshes it.
  const initialData = { items: [{ id: 4, title: 'from the server' }], updatedAt: Date.now() - 3_600_000 };
  return <Posts initialData={initialData} />;
}
