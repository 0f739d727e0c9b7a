import { mount } from 'svelte';
import Posts from './Posts.svelte';

mount(Posts, { target: document.querySelector('main') });
