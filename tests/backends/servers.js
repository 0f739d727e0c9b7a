// Five real servers on loopback, each installed if need be and given the same posts.

import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../../scripts/packed.mjs';
import { freePort } from '../../scripts/serve.mjs';
import { apt, cache, conda, need, run, use } from '../../scripts/tools.mjs';
import { startServer } from '../support/process.js';

export const POSTS = Array.from({ length: 130 }, (_, index) => ({ id: index + 1, title: `post ${index + 1}, “é”` }));

const PYTHON_PACKAGES = ['datasette==0.65.*', 'djangorestframework==3.*', 'django-filter', 'django-cors-headers'];

function python(program) {
  const path = join(cache, 'python/bin', program);
  if (!existsSync(join(cache, 'python/bin/datasette'))) {
    run(
      need(['python3'], () => apt('python3-venv'), 'Install Python 3.'),
      ['-m', 'venv', join(cache, 'python')],
    );
    run(join(cache, 'python/bin/pip'), ['install', '--quiet', ...PYTHON_PACKAGES]);
  }
  return path;
}

/** An SQLite database with the table `posts`. */
function database() {
  const path = join(scratch(), 'blog.db');
  const script = `import json, sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    db.execute('create table posts (id integer primary key, title text)')
    db.executemany('insert into posts values (:id, :title)', json.load(sys.stdin))`;
  execFileSync(python('python'), ['-c', script, path], { input: JSON.stringify(POSTS) });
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
    await send('PATCH', '/indexes/posts/settings', { filterableAttributes: ['id'] });
    const { taskUid } = await send('POST', '/indexes/posts/documents', POSTS);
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

  django: (base, port) =>
    startServer(
      `${base}/posts/`,
      python('python'),
      ['-B', 'tests/backends/django_app.py', 'runserver', '--noreload', `127.0.0.1:${port}`],
      {
        env: { ...process.env, DATABASE: database() },
      },
    ),
};
