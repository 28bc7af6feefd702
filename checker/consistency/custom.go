package consistency

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/anishathalye/porcupine"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// A Custom is a Porcupine model of your own.
type Custom struct {
	// Model describes one key. Its Partition, if set, divides a key further.
	Model porcupine.Model
	// Encode turns an operation into the model's input and output. It is
	// called, from several goroutines, for operations that are OK, rejected
	// compare-and-sets, and Info unless they are reads. An Info operation never
	// returns, and the model must accept it in any state.
	Encode func(history.Op) (input, output any, err error)
}

// CheckCustom checks each key of h against a model with stock Porcupine, under
// the limits of opts, whose Model, Initial and Engine it does not use. No
// general way to cut a history is safe for every model, so the counterexample
// is the whole key, listed up to where Porcupine got stuck.
func CheckCustom(ctx context.Context, h *history.History, custom Custom, opts Options) (Result, error) {
	opts.Model, opts.Initial, opts.Engine = "", "", ""
	t, err := NewTally(opts, 1)
	if err != nil {
		return Result{}, err
	}
	if m := custom.Model; custom.Encode == nil || m.Init == nil || (m.Step == nil && m.StepContext == nil) {
		return Result{}, errors.New("a custom model needs Encode, Init, and Step or StepContext")
	}
	c := t.newCheck(ctx, h)
	c.Model, c.sorted = customModel, c.split()
	if err := c.run(customCheck{c, custom}); err != nil {
		return Result{}, err
	}
	return t.Result(), nil
}

const customModel Model = "custom"

type customCheck struct {
	*check
	custom Custom
}

// A traced input lets the check see how far Porcupine comes.
type traced struct {
	input any
	call  int64
}

func (c customCheck) judge(b *limit.Budget, k key) (finding, error) {
	if err := b.Reserve(len(k.ops) * model.PorcupineBytes); err != nil {
		return finding{}, err
	}
	var ops []porcupine.Operation
	var sources []int32
	for _, i := range k.ops {
		if op := c.h.Op(int(i)); informative(op) {
			input, output, err := c.custom.Encode(op)
			if err != nil {
				return finding{}, &history.LineError{Line: op.Invoked().Line, Err: err}
			}
			call, ret := span(op)
			ops, sources = append(ops, porcupine.Operation{Input: input, Output: output, Call: call, Return: ret}), append(sources, i)
		}
	}
	parts := [][]porcupine.Operation{ops}
	if c.custom.Model.Partition != nil {
		parts = c.custom.Model.Partition(ops)
	}
	var unfinished error
	for _, part := range parts {
		verdict, reached, err := c.search(b, part)
		if verdict == judgement.Invalid {
			return finding{verdict: verdict, explain: func() (*Counterexample, diagnosis, error) { return c.explain(sources, reached) }}, nil
		}
		unfinished = errors.Join(unfinished, err)
	}
	return finding{verdict: judgement.Valid}, unfinished
}

// search runs Porcupine, and returns the last call that it came to as well.
func (c customCheck) search(b *limit.Budget, part []porcupine.Operation) (verdict judgement.Verdict, reached int64, err error) {
	for i, op := range part {
		part[i].Input = traced{op.Input, op.Call}
	}
	m, step := c.custom.Model, model.Stepper(c.custom.Model)
	m.Partition = nil
	m.StepContext = func(_ context.Context, state, input, output any) (bool, any) {
		reached = max(reached, input.(traced).call)
		return step(c.ctx, state, input.(traced).input, output)
	}
	verdict, err = model.Run(b, m, part, math.MaxInt)
	if c.ctx.Err() != nil { // the model may have refused steps for that reason
		return judgement.Unknown, reached, c.ctx.Err()
	}
	return verdict, reached, err
}

func (c customCheck) explain(sources []int32, reached int64) (*Counterexample, diagnosis, error) {
	n := 0
	for n < len(sources) && c.h.Op(int(sources[n])).Invoked().Index <= reached {
		n++
	}
	d := diagnosis{anomaly: Unnamed, why: fmt.Sprintf("Porcupine finds no order for the first %d of %d operations", n, len(sources))}
	example := c.list(d, sources[:n])
	example.Omitted, example.Confirmed = len(sources)-len(example.Ops), true
	return example, d, nil
}
