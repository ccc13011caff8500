package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/fleet"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
)

// defaultKeys is how many rows a table has unless its request says otherwise.
const defaultKeys = 100

var keysParameters = []parameter{
	option[string]("where", "Only the keys whose columns meet this condition."),
	option[string]("search", "Only the keys that contain this text, in any case."),
	option[string]("sort", "The column to sort by, after a minus sign for the greatest first. The default is the key."),
	option[string]("offset", "How many rows to pass over."),
	option[string]("limit", "How many rows to give. The default is 100."),
}

// A KeyTable lists instances of a keyed agent.
type KeyTable struct {
	// Columns begins with the key.
	Columns []fleet.Column `json:"columns"`
	Rows    []KeyRow       `json:"rows"`
	// Total counts all keys, and Matching those that the condition and the search leave.
	Total    int `json:"total"`
	Matching int `json:"matching"`
	// True counts, for each column of bools, the keys among all for which it is true.
	True map[string]int `json:"true"`
	// Unknown says which shards could not be asked. Their keys are missing.
	Unknown []string `json:"unknown,omitempty"`
}

// A KeyRow holds the values of one key, by column.
type KeyRow struct {
	Key    string     `json:"key"`
	Values Attributes `json:"values"`
}

func readKeysQuestion(r *http.Request) (q fleet.Question, err error) {
	query, err := knownQuery(r, keysParameters)
	if err != nil {
		return q, err
	}
	q = fleet.Question{Where: query.Get("where"), Search: query.Get("search"), Sort: query.Get("sort"), Limit: defaultKeys}
	for name, number := range map[string]*int{"offset": &q.Offset, "limit": &q.Limit} {
		if !query.Has(name) {
			continue
		}
		if *number, err = strconv.Atoi(query.Get(name)); err != nil {
			return q, managers.Wrong.Errorf("%s: %q is not a whole number", name, query.Get(name))
		}
	}
	return q, nil
}

func (h handlers) keys(r *http.Request) (*KeyTable, error) {
	q, err := readKeysQuestion(r)
	if err != nil {
		return nil, err
	}
	found, err := h.n.Keys(r.Context(), r.PathValue("model"), r.PathValue("agent"), q)
	if err != nil {
		return nil, err
	}
	t := &KeyTable{Columns: found.Columns, Rows: make([]KeyRow, len(found.Rows)), Total: found.Total, Matching: found.Matching, True: found.TrueCounts, Unknown: found.Unknown}
	for _, c := range t.Columns[1:] {
		if c.Type == "bool" {
			t.True[c.Name] += 0
		}
	}
	for i, row := range found.Rows {
		t.Rows[i] = KeyRow{Key: historian.KeyText(row.Key), Values: attributesOf(row.Readings)}
		delete(t.Rows[i].Values, t.Columns[0].Name)
	}
	return t, nil
}

// Keys returns a table of a keyed agent's instances.
func (c *Client) Keys(ctx context.Context, t Target, q fleet.Question) (*KeyTable, error) {
	query := url.Values{"where": {q.Where}, "search": {q.Search}, "sort": {q.Sort}, "offset": {strconv.Itoa(q.Offset)}, "limit": {strconv.Itoa(q.Limit)}}
	return call[*KeyTable](ctx, c, http.MethodGet, t.path()+"/keys?"+query.Encode(), nil)
}
