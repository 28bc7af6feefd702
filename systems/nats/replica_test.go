package nats

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/workloads"
)

// consumerServer is n1. It never answers the first request for a consumer,
// places the second on n2 and the third on itself, and announces three messages.
// Each pull from that consumer gets the next of the answers, which is a list of
// delivery numbers and statuses.
func consumerServer(answers [][]string) func(net.Conn) {
	return func(conn net.Conn) {
		fmt.Fprint(conn, `INFO {"server_name":"n1","headers":true,"proto":1,"max_payload":1048576}`+"\r\n")
		subscriptions, places := map[string]string{}, []string{"", "n2", "n1"}
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			switch words := append(strings.Fields(lines.Text()), "", ""); {
			case words[0] == "PING":
				fmt.Fprint(conn, "PONG\r\n")
			case words[0] == "SUB":
				subscriptions[words[1]] = words[2]
			case words[1] == consumerAPI+"CREATE."+firstBucket.stream() && len(places) > 0:
				if info := fmt.Sprintf(`{"name":%[1]q,"num_pending":3,"cluster":{"leader":%[1]q}}`, places[0]); places[0] != "" {
					fmt.Fprintf(conn, "MSG %s %s %d\r\n%s\r\n", words[2], subscriptions[words[2]], len(info), info)
				}
				places = places[1:]
			case words[1] == consumerAPI+"MSG.NEXT."+firstBucket.stream()+".n1" && len(answers) > 0:
				for _, item := range answers[0] {
					if status := "NATS/1.0 " + item + "\r\n\r\n"; len(item) > 1 {
						fmt.Fprintf(conn, "HMSG %s %s %[3]d %[3]d\r\n%s\r\n", words[2], subscriptions[words[2]], len(status), status)
					} else {
						fmt.Fprintf(conn, "MSG %sset.%s %s $JS.ACK.s.c.1.%[2]s.%[2]s.0.%[4]d 0\r\n\r\n", firstBucket.prefix(), item, subscriptions[words[2]], '3'-item[0])
					}
				}
				answers = answers[1:]
			}
		}
	}
}

func TestAScanIsWholeOrAnError(t *testing.T) {
	for name, test := range map[string]struct {
		answers [][]string
		want    []workloads.Value
		err     string
	}{
		"whole":             {answers: [][]string{{"1", "2", "3"}}, want: []workloads.Value{"1", "2", "3"}},
		"one is unreadable": {answers: [][]string{{"1", "2", "408 Request Timeout"}}, want: []workloads.Value{"1", "2"}},
		"all are":           {answers: [][]string{{}, {"404 No Messages"}}},
		"slow":              {answers: [][]string{{"1"}, {"408 Requests Pending", "2", "3"}}, want: []workloads.Value{"1", "2", "3"}},
		"one is dropped":    {answers: [][]string{{"1", "3"}}, err: "in place of delivery 2"},
		"interrupted":       {answers: [][]string{{"1", "409 Consumer Deleted"}}, err: "Consumer Deleted"},
		"silent":            {answers: [][]string{{"1", "2"}}, err: "deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own, err := fakeClient(t, 3, consumerServer(test.answers)).OwnCopy()
			if err != nil {
				t.Fatal(err)
			}
			defer own.Close()
			patience := time.Minute
			if test.err == "deadline" {
				patience = time.Second
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			got, err := own.(workloads.Set).Elements(ctx)
			slices.Sort(got)
			if !slices.Equal(got, test.want) || (err == nil) != (test.err == "") || !strings.Contains(fmt.Sprint(err), test.err) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestAServerMayHaveNoReplica(t *testing.T) {
	if _, err := fakeClient(t, maxReplicas+1, nil).OwnCopy(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
