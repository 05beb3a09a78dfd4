// Package storeformat has the one number that every backend writes and checks.
package storeformat

// Current is the version of each backend's layout, and of what the server keeps in its records.
const Current = 1
