// A param stays text, with the engine and before it runs.

import { assert, freshPackage, same, setup, test, until } from '../kit.js';

const CASES = [
  ['/l?f=author = "{a}"', { a: '27" wide \\' }, '/l?f=author = "27\\" wide \\\\"'],
  ['/l?or=(title.eq."{a}",body.eq."{a}")', { a: 'S, J (Jr)' }, '/l?or=(title.eq."S, J (Jr)",body.eq."S, J (Jr)")'],
  ['/l?or=(title.eq.{a},body.eq.{a})', { a: 'v1.2 x' }, '/l?or=(title.eq.v1.2 x,body.eq.v1.2 x)'],
  ['/l?or=(title.eq.{a},body.eq.{a})', { a: 'Smith, John (Jr)' }, /into syntax: put it between double quotes/],
  ["/l?f=name eq '{a}'", { a: "O'Neil" }, /into syntax/],
  ["/l?f=contains(name,'{a}')", { a: 'a, (b)' }, "/l?f=contains(name,'a, (b)')"],
  ['/l?title=ilike.*{a}*', { a: `"a", (b) 'c'` }, `/l?title=ilike.*"a", (b) 'c'*`],
  ['/l?id=in.({a})', { a: [1, 2] }, '/l?id=in.(1,2)'],
  ['/l?f=project = {p} AND author = "{a}"', { p: 1 }, /only partly filled: \{a\} has no value/],
  ['/l?f=project = {p} AND author = "{a}"', {}, '/l'],
  ['/l?page={page}&limit={limit}', { page: 'home' }, /give the param `page` another name/],
];

for (const isEarly of [false, true]) {
  test(`a param stays text, or is refused${isEarly ? ', before the engine runs' : ''}`, async () => {
    for (const [url, params, expected] of CASES) {
      const fresh = isEarly ? await freshPackage() : undefined;
      const { list, backend } = setup({ fresh, list: { ids: { url } } });
      backend.intercept = () => [];
      const settled = until(list.page(params), ({ status }) => status !== 'loading');
      await fresh?.asked().then(() => fresh.serve());
      const { error } = await settled;
      if (expected instanceof RegExp)
        assert.match(`${error?.code}: ${error?.message}`, new RegExp(`^config: .*${expected.source}`));
      same(backend.take(), error ? [] : [expected], url);
    }
  });
}

test('in a body, too', async () => {
  const { list, backend } = setup({ list: { ids: { url: '/l', body: { filter: 'author = "{a}"', plain: '{a}' } } } });
  backend.intercept = () => [];
  await list.ids({ a: '27" wide' });
  same(await backend.requests[0].json(), { filter: 'author = "27\\" wide"', plain: '27" wide' });
});
