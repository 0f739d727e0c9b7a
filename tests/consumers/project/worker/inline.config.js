export default { resolve: { alias: { pagefill: 'pagefill/inline' } } };
