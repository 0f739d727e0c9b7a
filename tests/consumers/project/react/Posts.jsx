'use client';

import { usePage } from 'pagefill/react';
import { list } from '../list.js';
import { PAGE, titles } from '../posts.js';

export function Posts({ initialData }) {
  return <p>{titles(usePage(list, {}, { ...PAGE, initialData }).items)}</p>;
}
