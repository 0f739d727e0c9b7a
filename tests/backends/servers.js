// Real servers on loopback, each installed if need be and given the same posts.

import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { buildSchema } from 'graphql';
import { createHandler } from 'graphql-http/lib/use/http';
import { connectionFromArray } from 'graphql-relay';
import { scratch } from '../../scripts/packed.mjs';
import { freePort, serve } from '../../scripts/serve.mjs';
import { apt, cache, conda, need, run, use } from '../../scripts/tools.mjs';
import { startServer } from '../support/process.js';

export const POSTS = Array.from({ length: 130 }, (_, index) => ({ id: index + 1, title: `post ${index + 1}, “é”` }));

const NOBODY = { uid: 65534, gid: 65534 };
const PYTHON_PACKAGES = [
  'datasette==0.65.*',
  'djangorestframework==3.*',
  'django-filter',
  'django-cors-headers',
  'psycopg[binary]',
  'djangorestframework-jsonapi',
];

function python(program) {
  const path = join(cache, 'python/bin', program);
  const mark = join(cache, 'python', PYTHON_PACKAGES.join());
  if (!existsSync(mark)) {
    run(
      need(['python3'], () => apt('python3-venv'), 'Install Python 3.'),
      ['-m', 'venv', join(cache, 'python')],
    );
    run(join(cache, 'python/bin/pip'), ['install', '--quiet', ...PYTHON_PACKAGES]);
    writeFileSync(mark, '');
  }
  return path;
}

const TITLES = ['apple', 'Banana', 'cherry', 'Apple', 'Élan', 'zebra', '_under'];

/** SQL that makes the table `tasks`, with this type for a priority. */
function tasksTable(priority) {
  const rows = Array.from({ length: 60 }, (_, index) => index + 1).map((id) => {
    const due = id % 3 ? 'null' : `'2027-01-0${(id % 9) + 1}'`;
    const texts = [TITLES[id % 7], ['todo', 'done'][id % 2], ['low', 'medium', 'high'][id % 3]];
    return `(${id}, '${texts.join("', '")}', ${due}, ${((id * 37) % 120) + 0.14})`;
  });
  return `create table tasks (id integer primary key, title text, status text, priority ${priority}, due date, price decimal(6, 2));
insert into tasks values ${rows};`;
}

export const startDjango = (url, port, env, app = 'django_app') =>
  startServer(
    url,
    python('python'),
    ['-B', `tests/backends/${app}.py`, 'runserver', '--noreload', `127.0.0.1:${port}`],
    { env: { ...process.env, ...env } },
  );

/** Gives the function that stops both. */
export async function djangoOnPostgres(base, port) {
  const versions = '/usr/lib/postgresql';
  if (!existsSync(versions)) apt('postgresql');
  const [home, own] = [scratch(), await freePort()];
  const isRoot = userInfo().uid === 0;
  if (isRoot) execFileSync('chown', [`${NOBODY.uid}:${NOBODY.gid}`, home]);
  const postgres = (program, ...args) =>
    execFileSync(join(versions, readdirSync(versions)[0], 'bin', program), args, {
      cwd: home,
      stdio: 'ignore',
      ...(isRoot && NOBODY),
    });
  postgres(
    'initdb',
    '-D',
    'data',
    '-U',
    'postgres',
    '-E',
    'UTF8',
    '--locale=C',
    '--locale-provider=icu',
    '--icu-locale=en',
  );
  postgres('pg_ctl', 'start', '-D', 'data', '-o', `-h 127.0.0.1 -p ${own} -k ''`);
  const stopPostgres = () => postgres('pg_ctl', 'stop', '-D', 'data', '-m', 'immediate');
  try {
    const sql = `create type priority as enum ('low', 'medium', 'high'); ${tasksTable('priority')}`;
    postgres('psql', '-h', '127.0.0.1', '-p', `${own}`, '-U', 'postgres', '-c', sql);
    const stop = await startDjango(`${base}/tasks/`, port, { POSTGRES_PORT: `${own}` });
    return async () => (await stop(), stopPostgres());
  } catch (error) {
    stopPostgres();
    throw error;
  }
}

/** Gitea with the repository `ann/app`, which has 120 issues. Gives what stops it, and what calls its API there. */
export async function gitea(base, port) {
  use('gitea');
  const program = need(['gitea'], () => conda('gitea', ['gitea=1.25']), 'Install Gitea, or put micromamba on PATH.');
  const [cwd, password] = [scratch(), crypto.randomUUID()];
  const config = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${cwd}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[cors]
ENABLED = true
ALLOW_DOMAIN = *
HEADERS = *
`;
  writeFileSync(join(cwd, 'app.ini'), config);
  const [flags, options] = [['--config', join(cwd, 'app.ini')], { cwd, env: { ...process.env, HOME: cwd } }];
  const command = (...args) => execFileSync(program, [...args, ...flags], { ...options, encoding: 'utf8' });
  command('migrate');
  const user = ['--username=ann', `--password=${password}`, '--email=ann@example.com', '--must-change-password=false'];
  command('admin', 'user', 'create', '--admin', ...user);
  const [token] = /\b[\da-f]{40}\b/.exec(
    command('admin', 'user', 'generate-access-token', '--username=ann', '--scopes=all'),
  );
  const stop = await startServer(`${base}/api/v1/version`, program, ['web', ...flags], options);
  const call = async (method, path, body) => {
    const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
    const response = await fetch(`${base}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
    assert.ok(response.ok, `${method} ${path}: ${await response.text()}`);
  };
  await call('POST', '/user/repos', { name: 'app' });
  const inRepo = (method, path, body) => call(method, `/repos/ann/app${path}`, body);
  for (const name of ['bug', 'docs', 'idea']) await inRepo('POST', '/labels', { name, color: '#888888' });
  for (let id = 1; id <= 120; id++) await inRepo('POST', '/issues', { title: `issue ${id}`, labels: [1 + (id % 3)] });
  return { stop, call: inRepo };
}

/** An SQLite database with the tables `posts` and `tasks`. */
function database() {
  const path = join(scratch(), 'blog.db');
  const script = `import json, sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    db.execute('create table posts (id integer primary key, title text)')
    db.executemany('insert into posts values (:id, :title)', json.load(sys.stdin))
    db.executescript(sys.argv[2])`;
  execFileSync(python('python'), ['-c', script, path, tasksTable('text')], { input: JSON.stringify(POSTS) });
  return path;
}

/** Each starts its server at `base`, on `port`, and gives the function that stops it. */
export const SERVERS = {
  async redis(base, port) {
    const install = () => apt('redis-server', 'webdis');
    const [redis, webdis] = ['redis-server', 'webdis'].map((name) =>
      need([name], install, 'Install the packages redis-server and webdis.'),
    );
    const [cwd, redisPort] = [scratch(), await freePort()];
    const config = {
      redis_host: '127.0.0.1',
      redis_port: redisPort,
      http_host: '127.0.0.1',
      http_port: port,
      logfile: 'webdis.log',
    };
    writeFileSync(join(cwd, 'webdis.json'), JSON.stringify(config));
    const script = `"$0" --bind 127.0.0.1 --port ${redisPort} --save '' & until redis-cli -p ${redisPort} ping; do :; done; "$1" webdis.json`;
    const stop = await startServer(`${base}/PING`, 'sh', ['-c', script, redis, webdis], { cwd });
    for (const post of POSTS) {
      await fetch(`${base}/SET/post:${post.id}`, { method: 'PUT', body: JSON.stringify(post) });
      await fetch(`${base}/ZADD/top/${1000 - post.id}/${post.id}`);
    }
    return stop;
  },

  async meilisearch(base, port) {
    use('meilisearch');
    const program = need(
      ['meilisearch'],
      () => conda('meilisearch', ['meilisearch']),
      'Install Meilisearch, or put micromamba on PATH.',
    );
    const stop = await startServer(`${base}/health`, program, ['--http-addr', `127.0.0.1:${port}`, '--no-analytics'], {
      cwd: scratch(),
    });
    const send = async (method, path, body) =>
      (
        await fetch(base + path, {
          method,
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(body),
        })
      ).json();
    await send('PATCH', '/indexes/posts/settings', { filterableAttributes: ['id', 'tag'] });
    const { taskUid } = await send(
      'POST',
      '/indexes/posts/documents',
      POSTS.map((post) => ({ ...post, tag: post.id % 2 ? 'odd' : 'even' })),
    );
    while (/enqueued|processing/.test((await send('GET', `/tasks/${taskUid}`)).status));
    return stop;
  },

  datasette: (base, port) =>
    startServer(base, python('datasette'), ['serve', database(), '-h', '127.0.0.1', '-p', `${port}`, '--cors']),

  jsonServer(base, port) {
    use('json-server');
    const install = () =>
      run('npm', ['install', '--global', '--prefix', join(cache, 'json-server'), 'json-server@0.17.4']);
    const cwd = scratch();
    writeFileSync(join(cwd, 'db.json'), JSON.stringify({ posts: POSTS }));
    return startServer(
      `${base}/posts`,
      need(['json-server'], install, ''),
      ['db.json', '--host', '127.0.0.1', '--port', `${port}`],
      { cwd },
    );
  },

  async wordPress(base, port) {
    const install = () => apt('--no-install-recommends', 'wordpress', 'php-cli', 'php-mysql', 'mariadb-server');
    if (!existsSync('/usr/share/wordpress')) install();
    const [php, mariadb] = ['php', 'mariadbd'].map((name) =>
      need([name], install, 'Install the packages wordpress, php-cli, php-mysql and mariadb-server.'),
    );
    const [cwd, data] = [scratch(), scratch()];
    const [socket, options] = [
      join(data, 'socket'),
      ['--no-defaults', `--datadir=${data}`, `--user=${userInfo().username}`],
    ];
    execFileSync('mariadb-install-db', [...options, '--auth-root-authentication-method=normal'], { stdio: 'ignore' });
    // Debian's links to other packages are for the admin pages alone.
    cpSync('/usr/share/wordpress', cwd, { recursive: true, verbatimSymlinks: true });
    const settings = {
      DB_NAME: 'test',
      DB_USER: 'root',
      DB_PASSWORD: '',
      DB_HOST: `localhost:${socket}`,
      DB_CHARSET: 'utf8mb4',
      WP_HOME: base,
      WP_SITEURL: base,
      WP_HTTP_BLOCK_EXTERNAL: true,
      DISABLE_WP_CRON: true,
    };
    const constants = Object.entries(settings).map(([name, value]) => `define('${name}', ${JSON.stringify(value)});`);
    writeFileSync(
      join(cwd, 'wp-config.php'),
      `<?php ${constants.join('')} $table_prefix = 'wp_'; require ABSPATH . 'wp-settings.php';`,
    );
    writeFileSync(join(cwd, 'posts.json'), JSON.stringify(POSTS));
    const script = `"$0" ${options.join(' ')} --skip-networking --socket=${socket} &
      until mariadb-admin --no-defaults -u root -S ${socket} ping 2>/dev/null; do sleep 0.1; done
      "$1" "$2" < posts.json && "$1" -S 127.0.0.1:${port}`;
    return startServer(
      `${base}/wp-json/`,
      'sh',
      ['-c', script, mariadb, php, resolve('tests/backends/wordpress.php')],
      { cwd },
    );
  },

  /** OpenSearch stands in for Elasticsearch. */
  async elasticsearch(base, port) {
    // It refuses to run as root, so there it runs as `nobody`, who cannot read root's own tools.
    const isRoot = userInfo().uid === 0;
    const prefix = isRoot ? '/opt/pagefill-opensearch' : join(cache, 'opensearch');
    const program = join(prefix, 'libexec/opensearch/bin/opensearch');
    if (!existsSync(program))
      assert.ok(conda(relative(cache, prefix), ['opensearch']), 'OpenSearch is missing. Put micromamba on PATH.');
    const home = scratch();
    cpSync(join(dirname(program), '../config'), join(home, 'config'), { recursive: true });
    const settings = {
      'discovery.type': 'single-node',
      'network.host': '127.0.0.1',
      'http.port': port,
      'transport.port': await freePort(),
      'http.cors.enabled': true,
      'http.cors.allow-origin': '*',
      'cluster.routing.allocation.disk.threshold_enabled': false,
      'path.data': join(home, 'data'),
      'path.logs': home,
    };
    writeFileSync(join(home, 'config/opensearch.yml'), JSON.stringify(settings));
    const env = {
      ...process.env,
      OPENSEARCH_JAVA_HOME: join(prefix, 'lib/jvm'),
      OPENSEARCH_PATH_CONF: join(home, 'config'),
      OPENSEARCH_JAVA_OPTS: '-Xms512m -Xmx512m',
    };
    if (isRoot) execFileSync('chown', ['-R', `${NOBODY.uid}:${NOBODY.gid}`, home, join(dirname(program), '..')]);
    const stop = await startServer(`${base}/_cluster/health?wait_for_status=yellow`, program, [], {
      env,
      cwd: home,
      ...(isRoot && NOBODY),
    });
    const lines = POSTS.flatMap((post) => [{ index: { _id: post.id } }, { ...post, serial: post.id }]);
    const body = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
    await fetch(`${base}/posts/_bulk?refresh`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-ndjson' },
      body,
    });
    return stop;
  },

  /** graphql-js, with Relay's own helper for connections. */
  async relay(_, port) {
    const schema = buildSchema(`
      type Post { id: Int!, title: String! }
      type Edge { node: Post!, cursor: String! }
      type PageInfo { startCursor: String, endCursor: String, hasPreviousPage: Boolean!, hasNextPage: Boolean! }
      type Connection { edges: [Edge!]!, pageInfo: PageInfo! }
      type Query { byIds(ids: [Int!]!): [Post]!, posts(first: Int, after: String, last: Int, before: String): Connection! }`);
    const rootValue = {
      byIds: ({ ids }) => ids.map((id) => POSTS[id - 1]),
      posts: (page) => connectionFromArray(POSTS, page),
    };
    const handle = createHandler({ schema, rootValue });
    const listener = (request, response) => {
      response.setHeader('access-control-allow-origin', '*').setHeader('access-control-allow-headers', '*');
      return request.method === 'OPTIONS' ? response.end() : handle(request, response);
    };
    return (await serve({}, listener, { port })).close;
  },

  django: (base, port) => startDjango(`${base}/posts/`, port, { DATABASE: database() }),
};
