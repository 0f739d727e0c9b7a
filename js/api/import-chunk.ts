import type { EngineChunk } from './loader.js';

let failedUrl: string | undefined;
let attempts = 0;

/**
 * Imports the engine's chunk with `first`. Chromium remembers for good that a module could not be
 * fetched, so after that it is asked for under another URL, which only the error tells: bundlers
 * rename the chunk, and no API gives its URL.
 */
export async function importChunk(first: () => Promise<EngineChunk>): Promise<EngineChunk> {
  try {
    return await first();
  } catch (error) {
    const url = /imported module: (https?:\S+)$/.exec((error as Error).message)?.[1];
    const isKnown = url && url === failedUrl;
    failedUrl = url;
    if (!isKnown) throw error;
    const retry = `${url.includes('?') ? '&' : '?'}retry=${++attempts}`;
    // The comments must stay on an expression that the minifier keeps.
    return import(/* webpackIgnore: true */ /* @vite-ignore */ url + retry) as Promise<EngineChunk>;
  }
}
