package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	jobStream = "LEGATE_JOBS"
	// redelivery is how long a job waits for a worker that took it and went silent.
	redelivery = 10 * time.Second
)

func (l *Link) submit(ctx context.Context, queue string, job Job) error {
	message, err := l.seal(ctx, job)
	if err == nil {
		_, err = within(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
			return l.js.Publish(ctx, jobSubjects+queue, message)
		})
	}
	return err
}

// Queue is a worker's end of one work queue, which it may share with others.
type Queue struct {
	link     *Link
	name     string
	consumer jetstream.Consumer
}

// Queue opens the named queue.
func (l *Link) Queue(ctx context.Context, name string) (*Queue, error) {
	q := &Queue{link: l, name: name}
	return q, q.open(ctx)
}

func (q *Queue) open(ctx context.Context) (err error) {
	q.consumer, err = within(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		return q.link.js.CreateOrUpdateConsumer(ctx, jobStream, jetstream.ConsumerConfig{
			Durable: q.name, FilterSubject: jobSubjects + q.name, AckPolicy: jetstream.AckExplicitPolicy,
			AckWait: redelivery, MaxWaiting: 10_000, MaxAckPending: -1, InactiveThreshold: day,
		})
	})
	return err
}

// Next waits a short while for a job, and returns nil if none came.
func (q *Queue) Next(ctx context.Context) *Delivery {
	if q.consumer != nil {
		wait, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		message, err := q.consumer.Next(jetstream.FetchContext(wait))
		if err == nil {
			return &Delivery{link: q.link, message: message}
		}
		if ctx.Err() != nil || errors.Is(err, nats.ErrTimeout) {
			return nil
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(retryPause):
		_ = q.open(ctx) // the server may have lost it; if this fails too, the next call tries again
	}
	return nil
}

// Delivery is a job that a worker may claim or pass on.
type Delivery struct {
	link    *Link
	message jetstream.Msg
}

// Pass gives the job back for another worker.
func (d *Delivery) Pass() { _ = d.message.Nak() } // unanswered, it returns after redelivery

// Claim makes the job's attempt this worker's, and returns its log. An attempt
// that was claimed or voided before is ErrFenced. With any other error and a
// log, the server refused the claim, and the worker must Insist on an end.
func (d *Delivery) Claim(ctx context.Context, worker Identity) (Job, *Log, error) {
	var job Job
	if err := d.link.unseal(ctx, d.message.Data(), &job); err != nil {
		if !passing(err) {
			_ = d.message.Term() // no worker could read it
		}
		return job, nil, err
	}
	log := &Log{link: d.link, attempt: job.Attempt, writer: rand.Text()}
	err := log.Append(ctx, Entry{Claim: &worker})
	if err != nil && ctx.Err() != nil {
		return job, nil, err // it comes again
	}
	_ = d.message.Ack() // if it is lost, the log turns the next delivery away
	return job, log, err
}
