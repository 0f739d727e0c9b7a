// A normalised cache, restored from one value, as apollo3-cache-persist does it.

import {
  ApolloClient,
  ApolloLink,
  gql,
  InMemoryCache,
  type NormalizedCacheObject,
  type TypedDocumentNode,
} from '@apollo/client';
import { get, set } from 'idb-keyval';
import { from } from 'rxjs';
import { backend, type Item, type Peer } from './peer.js';

const query: TypedDocumentNode<{ items: Item[] }, { page: number }> = gql`
  query Page($page: Int!) {
    items(page: $page) {
      id
      title
      score
      tags
      author {
        name
        karma
      }
      body
    }
  }
`;

const typed = (item: Item) => ({ ...item, __typename: 'Item', author: { ...item.author, __typename: 'Author' } });

export const start: Peer = async () => {
  const cache = new InMemoryCache().restore(JSON.parse((await get<string>('apollo')) ?? '{}') as NormalizedCacheObject);
  const link = new ApolloLink(({ variables }) =>
    from(backend.page(variables.page as number).then((items) => ({ data: { items: items.map(typed) } }))),
  );
  const client = new ApolloClient({ cache, link });
  return {
    open: async (page) => (await client.query({ query, variables: { page } })).data!.items,
    flush: () => set('apollo', JSON.stringify(cache.extract())),
  };
};
