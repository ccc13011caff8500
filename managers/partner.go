package managers

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
)

// partnerTime is how long, in units of patience, a machine tries to reach its partner. Gossip reports a death sooner.
const partnerTime = 3

// watchPartner has the leading one of two machines count the other as dead while the link between them is broken. Gossip never
// would, since it goes through the witness. The two would then run on with no copies, and either could take over from an old one.
func (m *Managers) watchPartner() {
	c, self := m.cluster, m.config.Self.Name
	for reached := time.Now(); m.ctx.Err() == nil; wakeup.Sleep(m.ctx, c.Patience/2) {
		partner := m.state().Partner(self)
		if partner == "" || c.log.Leader() != self || !isAlive(c.Network.Members(), partner) || c.log.Reaches(partner) {
			reached = time.Now()
			c.cutOff.Store(nil)
		} else if time.Since(reached) >= partnerTime*c.Patience && c.cutOff.Load() == nil {
			m.config.Log.Warn("only the witness can reach the other machine; check the network", "peer", partner)
			c.cutOff.Store(&partner)
		}
	}
}
