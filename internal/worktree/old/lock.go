package old

import "sync"

// keyedLock is a mutex for each key, which is forgotten when it is free.
type keyedLock struct{ held sync.Map }

func (k *keyedLock) lock(key string) (unlock func()) {
	released := make(chan struct{})
	for {
		holder, busy := k.held.LoadOrStore(key, released)
		if !busy {
			return func() {
				k.held.Delete(key)
				close(released)
			}
		}
		<-holder.(chan struct{})
	}
}
