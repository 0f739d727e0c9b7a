import { read } from './read.js';

read().then(console.log);
