// Package certset decides which certificates cover which names, and how to get from
// the certificates that serve now to the wanted ones without a gap. It is pure.
//
// [Select] keeps what works and asks for one certificate per remaining domain.
// [PlanList] fits that into a proxy's list, which has few slots, and orders the
// attaching and detaching. [ParseKeyPair] checks a certificate before it is uploaded.
// Names may be spelled in any way that [Normalize] takes.
//
// # Full lists
//
// Three facts make a full list hard. A certificate is replaced by attaching its successor
// beside it, so one slot must stay free. When the other slots run short, new names have to
// share a certificate. And Google issues a certificate only once all its names have passed
// validation, so one failing name blocks those that share with it.
//
// These words are used below:
//
//   - A request is a certificate that is still to be made.
//   - A name is served if an attached certificate that works covers it.
//   - A certificate is stuck if it is not issued and all its names fail validation.
//   - A certificate is blocked if it is not issued and only some of its names fail.
//   - An interim certificate serves the other names of a blocked one, until that is issued.
//   - The blocked certificate is then preemptible: the interim one has taken the free
//     slot, so the blocked one is detached for as long as a replacement needs a slot.
//
// PlanList makes one attempt in four steps: select the certificates (select.go), pack the
// requests into the slots that are left (pack.go), find what each old certificate must
// wait for before it leaves (retire.go), and queue what has no slot until then (queue.go).
// If that does not fit, it tries again with each fallback in turn (fallback.go), and at
// last returns [ErrNoSlot].
//
// # A worked example
//
// Take a list of four slots, and the domains a, b, c and x. The certificates [a] and [b]
// serve. One slot was left for c and x, so they share [c x], and x fails validation.
// Certificates in parentheses are not issued.
//
//	                   slot 1  slot 2  slot 3  slot 4
//	At first           [a]     [b]     (c x)   free
//	1. x blocks c      [a]     [b]     (c x)   (c)
//	2. [a] can't renew [a]     [b]     [c]     (a)     and (c x) is queued
//	   once (a) serves [b]     [c]     [a]     (c x)
//	3. x is fixed      [b]     [c]     [a]     [c x]
//	   and in the end  [b]     [a]     [c x]   free
//
// In step 1, separate certificates for c and x would take the free slot for good. So (c x)
// stays, and c gets the interim certificate (c), which is issued without x. In step 2, [a]
// needs a successor and the list is full. (c x) serves nobody, so it is preempted, and is
// attached again when the old [a] has left. In step 3, [c x] is issued and takes over from
// [c], which frees the slot. The example "FullList" of [PlanList] runs these steps.
package certset
