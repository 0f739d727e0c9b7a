<script>
  import { list } from '../list.js';
  import { PAGE, titles } from '../posts.js';

  const view = list.page({}, PAGE);
</script>

{titles($view.items)}
