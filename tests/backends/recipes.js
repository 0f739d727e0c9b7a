// The recipes of `docs/backends.md`, which a test holds to these very lines. Each defines a list on
// `cache`, for a backend at `base`.

export function redis(cache, base) {
  // #region
  const command = async (words, signal) => {
    const response = await fetch(`${base}/${words.map(encodeURIComponent).join('/')}`, { signal, cache: 'no-cache' });
    if (!response.ok) throw response; // judged by its status
    return (await response.json())[words[0]];
  };
  const posts = cache.collection('posts', {
    items: async (ids, { signal }) =>
      (await command(['MGET', ...ids.map((id) => `post:${id}`)], signal))
        .filter(Boolean)
        .map((json) => JSON.parse(json)),
  });
  const list = posts.list('top', {
    scoreField: 'score',
    async ids({ offset, limit, signal }) {
      const [flat, total] = await Promise.all([
        command(['ZREVRANGE', 'top', offset, offset + limit - 1, 'WITHSCORES'], signal),
        command(['ZCARD', 'top'], signal),
      ]);
      return { ids: flat.flatMap((id, index) => (index % 2 ? [] : { id, score: flat[index + 1] })), total };
    },
  });
  // #endregion
  return list;
}

export function meilisearch(cache, base) {
  // #region
  const posts = cache.collection('posts', {
    items: {
      url: `${base}/indexes/posts/documents/fetch`,
      body: { filter: 'id IN [{ids}]', limit: '{count}' },
      each: '"{id}"',
      path: 'results',
    },
  });
  const list = posts.list('search', {
    ids: {
      url: `${base}/indexes/posts/search`,
      body: { q: '{query}', page: '{page}', hitsPerPage: '{limit}', attributesToRetrieve: ['id'] },
      path: 'hits',
      total: 'totalHits',
    },
  });
  // #endregion
  return list;
}

export function datasette(cache, base) {
  // #region
  const table = `${base}/blog/posts.json?_shape=objects`;
  const posts = cache.collection('posts', { items: { url: `${table}&id__in={ids}&_size={count}`, path: 'rows' } });
  const list = posts.list('all', {
    ids: {
      url: `${table}&_col=id&_size={limit}&_next={cursor}`,
      path: 'rows',
      next: 'next',
      total: 'filtered_table_rows_count',
    },
  });
  // #endregion
  return list;
}

export function jsonServer(cache, base) {
  // #region
  const posts = cache.collection('posts', { items: { url: `${base}/posts?{ids}`, each: 'id={id}', join: '&' } });
  const list = posts.list('all', {
    pages: { url: `${base}/posts?_page={page}&_limit={limit}`, total: { header: 'X-Total-Count' } },
  });
  // #endregion
  return list;
}

export function django(cache, base) {
  // #region
  const posts = cache.collection('posts', { items: { url: `${base}/posts/?id__in={ids}`, path: 'results' } });
  const list = posts.list('all', {
    ids: { url: `${base}/post-ids/`, path: 'results', next: 'next', total: 'count' },
  });
  // #endregion
  return list;
}

export function wordPress(cache, base) {
  // #region
  const api = `${base}/wp-json/wp/v2/posts`;
  const posts = cache.collection('posts', {
    items: { url: `${api}?include={ids}&per_page={count}` },
    versionField: 'modified_gmt',
    trustVersionFor: 60 * 60_000,
  });
  const list = posts.list('search', {
    ids: {
      url: `${api}?_fields=id,modified_gmt&search={query}&page={page}&per_page={limit}`,
      total: { header: 'X-WP-Total' },
      maxLimit: 100,
      endStatus: [400],
    },
  });
  // #endregion
  return list;
}

export function supabase(cache, base) {
  // #region
  const table = `${base}/rest/v1/posts`; // the API key goes in the cache's `headers`
  const posts = cache.collection('posts', { items: { url: `${table}?id=in.({ids})`, each: '"{id}"' } });
  const list = posts.list('all', {
    ids: {
      url: `${table}?select=id&order=id&offset={offset}&limit={limit}`,
      headers: { Prefer: 'count=exact' },
      total: { header: 'Content-Range' },
    },
  });
  // #endregion
  return list;
}

export function elasticsearch(cache, base) {
  // #region
  const uniqueField = 'serial'; // a number or a keyword that no two documents share
  const posts = cache.collection('posts', {
    items: {
      url: `${base}/posts/_mget`,
      body: { ids: '{ids}' },
      path: 'docs',
      idField: '_id',
      unwrap: '_source',
      missing: { path: 'found', equals: false },
    },
  });
  const list = posts.list('search', {
    ids: {
      url: `${base}/posts/_search`,
      body: {
        query: { match: { title: { query: '{query}', zero_terms_query: 'all' } } },
        sort: ['_score', uniqueField],
        search_after: '{cursor}',
        size: '{limit}',
        _source: false,
        track_total_hits: true,
      },
      ok: [
        { path: 'timed_out', equals: false },
        { path: '_shards.failed', equals: 0 },
      ],
      path: 'hits.hits',
      idField: '_id',
      next: 'hits.hits.-1.sort',
      total: 'hits.total.value',
    },
  });
  // #endregion
  return list;
}

export function hackerNews(cache, base) {
  // #region
  const stories = cache.collection('stories', {
    items: { url: `${base}/v0/item/{id}.json`, missing: { path: 'deleted', equals: true } },
  });
  const list = stories.list('top', { ids: { url: `${base}/v0/topstories.json` } });
  // #endregion
  return list;
}

export function envelope(cache, base) {
  // #region
  const ok = { path: 'code', equals: 0 };
  const posts = cache.collection('posts', {
    items: { url: `${base}/posts/batch`, body: { ids: '{ids}' }, path: 'data', ok },
  });
  const list = posts.list('all', {
    ids: { url: `${base}/posts/ids?current={page}&size={limit}`, path: 'data.records', total: 'data.total', ok },
  });
  // #endregion
  return list;
}

export function meilisearchFacets(cache, base) {
  const posts = cache.collection('posts', { items: (ids) => ids.map((id) => ({ id })) });
  // #region
  const list = posts.list('faceted', {
    ids: {
      url: `${base}/indexes/posts/search`,
      body: {
        q: '{query}',
        page: '{page}',
        hitsPerPage: '{limit}',
        attributesToRetrieve: ['id'],
        facets: ['tag'],
        showMatchesPosition: true,
      },
      path: 'hits',
      total: 'totalHits',
      meta: 'facetDistribution',
      entryMeta: '_matchesPosition', // for each field: [{ start, length }]
    },
  });
  // #endregion
  return list;
}

export function djangoCursor(cache, base) {
  const posts = cache.collection('posts', { items: { url: `${base}/posts/?id__in={ids}`, path: 'results' } });
  // #region
  const list = posts.list('history', {
    ids: { url: `${base}/history/`, path: 'results', next: 'next', previous: 'previous' },
  });
  // #endregion
  return list;
}

export function relay(cache, base) {
  // #region
  const url = `${base}/graphql`;
  const ok = { path: 'errors', equals: null };
  const posts = cache.collection('posts', {
    items: {
      url,
      body: { query: 'query ($ids: [Int!]!) { byIds(ids: $ids) { id title } }', variables: { ids: '{ids}' } },
      path: 'data.byIds',
      ok,
    },
  });
  const query = `query ($first: Int, $after: String, $last: Int, $before: String) {
    posts(first: $first, after: $after, last: $last, before: $before) {
      edges { node { id } }
      pageInfo { startCursor endCursor hasPreviousPage hasNextPage }
    }
  }`;
  const variables = { first: '{limit}', after: '{cursor}', last: '{previousLimit}', before: '{previousCursor}' };
  const list = posts.list('all', {
    ids: {
      url,
      body: { query, variables },
      path: 'data.posts.edges',
      idField: 'node.id',
      next: 'data.posts.pageInfo.endCursor',
      hasMore: 'data.posts.pageInfo.hasNextPage',
      previous: 'data.posts.pageInfo.startCursor',
      hasPrevious: 'data.posts.pageInfo.hasPreviousPage',
      ok,
    },
  });
  // #endregion
  return list;
}

export function djangoRule(cache, base, isPostgres) {
  // #region
  const tasks = cache.collection('tasks', { items: { url: `${base}/tasks/?id__in={ids}`, path: 'results' } });
  const list = tasks.list('board', {
    ids: { url: `${base}/task-ids/?status={status}&ordering={sort},id`, path: 'results', next: 'next', total: 'count' },
    rule: ({ status, sort }) => ({
      where: { status },
      orderBy: [{ [sort.replace('-', '')]: sort.startsWith('-') ? 'desc' : 'asc' }, { id: 'asc' }],
      nulls: isPostgres ? 'high' : 'low',
      text: isPostgres ? { locale: 'en' } : 'binary',
      // Decimals come as text. Only PostgreSQL has enums, which sort as they are declared.
      types: { price: 'number', priority: isPostgres ? ['low', 'medium', 'high'] : undefined },
    }),
  });
  // #endregion
  return list;
}

export function jsonApi(cache, base) {
  // #region
  const headers = { accept: 'application/vnd.api+json' };
  const people = cache.collection('people', {
    items: { url: `${base}/people/?filter[id.in]={ids}&page[limit]={count}`, headers, path: 'data' },
  });
  const articles = cache
    .collection('articles')
    .include({ author: { from: people, by: 'relationships.author.data.id' } })
    .list('all', {
      pages: {
        url: `${base}/articles/?include=author&page[offset]={offset}&page[limit]={limit}`,
        headers,
        path: 'data',
        total: 'meta.pagination.count',
        also: [{ into: people, path: 'included', where: { path: 'type', equals: 'people' } }],
      },
    });
  // #endregion
  return { people, articles };
}

export function mastodon(cache, base) {
  // #region
  const statuses = cache.collection('statuses', {
    items: { url: `${base}/api/v1/statuses?{ids}`, each: 'id[]={id}', join: '&', maxBatch: 20 },
  });
  const link = { header: 'Link' };
  const list = statuses.list('favourites', {
    pages: { url: `${base}/api/v1/favourites?limit={limit}`, next: link, previous: link, maxLimit: 40 },
  });
  // #endregion
  return list;
}

export function gitea(cache, base) {
  // #region
  const url = `${base}/api/v1/repos/ann/{repo}/issues?state=all&page={page}&limit={limit}`;
  const source = { total: { header: 'X-Total-Count' }, maxLimit: 50, firstPage: 1 };
  const issues = cache.collection('issues', { versionField: 'updated_at' });
  const everything = issues.list('everything', {
    pages: { url, ...source },
    since: { url: `${url}&since={since}`, ...source },
    rule: ({ repo }) => ({ where: { 'repository.name': repo }, orderBy: [{ id: 'desc' }] }),
  });
  const list = issues.list('labelled', {
    within: { list: everything, params: ({ repo }) => ({ repo }) },
    rule: ({ labels }) => ({ where: { 'labels.name': { hasAny: labels } } }),
  });
  // #endregion
  return list;
}
