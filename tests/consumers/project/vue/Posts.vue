<script setup>
import { usePage } from 'pagefill/vue';
import { list } from '../list.js';
import { PAGE, titles } from '../posts.js';

const { items } = usePage(list, {}, PAGE);
</script>

<template>{{ titles(items) }}</template>
