<?php
// Installs WordPress, and gives it the posts on standard input, the first as the newest.

define('WP_INSTALLING', true);
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';

wp_install('blog', 'admin', 'admin@example.com', false);
update_option('permalink_structure', '/%post_id%/');
$wpdb->query("TRUNCATE $wpdb->posts");
foreach (json_decode(stream_get_contents(STDIN)) as $post) {
    $date = gmdate('Y-m-d H:i:s', 1700000000 - $post->id);
    wp_insert_post(['post_title' => $post->title, 'post_status' => 'publish', 'post_date' => $date]);
}
