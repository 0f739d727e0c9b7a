import { svelte } from '@sveltejs/vite-plugin-svelte';
import react from '@vitejs/plugin-react';
import vue from '@vitejs/plugin-vue';

export default {
  plugins: [react(), vue(), svelte({ configFile: false })],
  build: {
    outDir: 'out/vite',
    rollupOptions: { input: ['react', 'vue', 'svelte'].map((name) => `${name}/index.html`) },
  },
  optimizeDeps: { entries: ['{react,vue,svelte}/index.html'] },
};
