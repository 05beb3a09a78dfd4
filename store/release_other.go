//go:build !linux

package store

import bolt "go.etcd.io/bbolt"

func release(*bolt.Tx) {}
