package etcd

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firesteel/firesteel/server/internal/synced"
)

// etcd has gRPC take this much more than its --max-request-bytes.
const grpcMargin = 512 << 10

var grpcLimit = regexp.MustCompile(`received message larger than max \(\d+ vs\. (\d+)\)`)

func isTooLarge(err error) bool {
	return errors.Is(err, rpctypes.ErrTooManyOps) || errors.Is(err, rpctypes.ErrRequestTooLarge) || (err != nil && grpcLimit.MatchString(err.Error()))
}

// limitsPassed is the error for a transaction that etcd has refused. No call tells its limits, so they are found by reads
// that it refuses likewise.
func (c *Cluster) limitsPassed(ctx context.Context, operations, size int) error {
	var passed []string
	if limit := c.operationsLimit(ctx, operations); limit < operations {
		passed = append(passed, fmt.Sprintf("it takes %d operations, and etcd's --max-txn-ops is %d", operations, limit))
	}
	if limit, known := c.bytesLimit(ctx, size); known && (limit < size || len(passed) == 0) {
		passed = append(passed, fmt.Sprintf("it takes about %d bytes, and etcd's --max-request-bytes is %d", size, limit))
	}
	if len(passed) == 0 {
		passed = []string{fmt.Sprintf("it takes %d operations and about %d bytes, past etcd's --max-txn-ops or --max-request-bytes", operations, size)}
	}
	return fmt.Errorf("%w: %s; raise that on every member, or do it in smaller parts", synced.ErrTooLarge, strings.Join(passed, ", and "))
}

// operationsLimit looks no further than most.
func (c *Cluster) operationsLimit(ctx context.Context, most int) int {
	refuses := func(operations int) bool {
		_, err := try(ctx, c, time.Second, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return c.client.Txn(ctx).Else(slices.Repeat([]clientv3.Op{clientv3.OpGet(c.key(""))}, operations)...).Commit()
		})
		return errors.Is(err, rpctypes.ErrTooManyOps)
	}
	above := 1
	for ; !refuses(above); above = min(2*above, most) {
		if above == most {
			return most
		}
	}
	return sort.Search(above, func(operations int) bool { return refuses(operations + 1) })
}

// bytesLimit is known if it is about size, or less.
func (c *Cluster) bytesLimit(ctx context.Context, size int) (limit int, known bool) {
	_, err := c.get(ctx, c.key(strings.Repeat("-", size+2*grpcMargin)))
	if match := grpcLimit.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		limit, _ = strconv.Atoi(match[1])
		return limit - grpcMargin, true
	}
	return 0, false
}
