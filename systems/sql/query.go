package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
)

// Query implements [workloads.Querier].
func (c *client) Query(ctx context.Context, query string) (rows []map[string]string, err error) {
	err = c.connected(ctx, func(ctx context.Context) (err error) {
		rows, err = c.session.table(ctx, query)
		return err
	})
	return rows, err
}

func (s postgresSession) table(ctx context.Context, query string) (rows []map[string]string, _ error) {
	result := s.conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	for _, values := range result.Rows {
		row := map[string]string{}
		for i, value := range values {
			if value != nil {
				row[result.FieldDescriptions[i].Name] = string(value)
			}
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}

func (s mySQLSession) table(ctx context.Context, query string) (rows []map[string]string, _ error) {
	result, err := s.conn.QueryContext(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	columns := result.Columns()
	for values := make([]driver.Value, len(columns)); len(values) > 0; {
		if err := result.Next(values); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		row := map[string]string{}
		for i, value := range values {
			if text, ok := value.([]byte); ok {
				row[columns[i]] = string(text)
			} else if value != nil {
				row[columns[i]] = fmt.Sprint(value)
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
