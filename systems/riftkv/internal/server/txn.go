package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/rift-harness/rift/systems/riftkv/internal/api"
	"github.com/rift-harness/rift/systems/riftkv/internal/kv"
	"github.com/rift-harness/rift/systems/riftkv/internal/node"
)

var errConflict = errors.New("not applied: conflict: a key that the transaction read has changed")

func getAll(n *node.Node, r *http.Request, query url.Values) (answer, error) {
	found, err := n.GetAll(r.Context(), query[api.Key], query.Has(api.Local))
	if err != nil {
		return answer{}, err
	}
	body, err := json.Marshal(found)
	return answer{http.StatusOK, "application/json", string(body)}, err
}

func commit(n *node.Node, r *http.Request, _ url.Values) (answer, error) {
	var t kv.Txn
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, api.MaxTxn))
	decoder.DisallowUnknownFields() // a misspelt "reads" would make the commit unconditional
	if err := decoder.Decode(&t); err != nil {
		return answer{}, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	for _, w := range t.Writes {
		if _, err := keyOf(url.Values{api.Key: {w.Key}}); err != nil {
			return answer{}, err
		}
	}
	encoded, _ := json.Marshal(t) // it was just decoded
	result, err := n.Write(r.Context(), kv.Command{Verb: kv.Commit, Value: string(encoded)})
	if err == nil && !result.Written {
		err = errConflict
	}
	return text(http.StatusOK, ""), err
}
