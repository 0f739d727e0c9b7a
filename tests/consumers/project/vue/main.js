import { createApp } from 'vue';
import Posts from './Posts.vue';

createApp(Posts).mount('main');
