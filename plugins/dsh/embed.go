// Package dsh holds the files of legate's plugin for DeepSeek Harness.
package dsh

import "embed"

// Files is the plugin's package, but for the patch that an install writes.
//
//go:embed package.json index.js client.js preset.js lib/*.js
var Files embed.FS
