package uaclient

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/gopcua/opcua/ua"
)

const (
	// keepAlive is how often a server with nothing to report is asked to say so.
	keepAlive = time.Second
	// messageSize is the most changes in one message, which keeps that within any server's limit.
	messageSize = 2000
	// maxRepublished bounds the messages that are asked for again. Only the last few can have been missed.
	maxRepublished = 16
)

// A Subscription has a server report the changes of variables. It lasts as long as its client's session.
type Subscription struct {
	client   *Client
	id       uint32
	interval time.Duration
	// silence is the longest time between two messages.
	silence time.Duration
	// next is the number of the next message with changes.
	next uint32
	acks []*ua.SubscriptionAcknowledgement
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func duration(milliseconds float64) time.Duration {
	return time.Duration(milliseconds * float64(time.Millisecond))
}

// Subscribe asks for a report of any changes at each interval.
func (c *Client) Subscribe(ctx context.Context, interval time.Duration) (*Subscription, error) {
	keepAliveCount := max(uint32(keepAlive/interval), 1)
	response, err := send[*ua.CreateSubscriptionResponse](ctx, c, &ua.CreateSubscriptionRequest{
		RequestedPublishingInterval: milliseconds(interval), PublishingEnabled: true, MaxNotificationsPerPublish: messageSize,
		RequestedMaxKeepAliveCount: keepAliveCount, RequestedLifetimeCount: max(uint32(sessionLife/interval), 3*keepAliveCount),
	}, c.setupTime())
	if err != nil {
		return nil, fmt.Errorf("subscribe: %w", err)
	}
	silence := duration(response.RevisedPublishingInterval * (float64(response.RevisedMaxKeepAliveCount) + 1))
	return &Subscription{client: c, id: response.SubscriptionID, interval: interval, silence: silence, next: 1}, nil
}

// An Item is a variable to monitor. Its changes carry its handle.
type Item struct {
	Node   *ua.NodeID
	Handle uint32
}

// A Grant is what a server makes of an item.
type Grant struct {
	Status Status
	// Interval is how often it samples the variable, and Queue how many changes it keeps between two reports.
	Interval time.Duration
	Queue    int
}

// Monitor adds items. The server reports the present value of each as its first change.
func (s *Subscription) Monitor(ctx context.Context, items []Item, queue int) ([]Grant, error) {
	return inBatches(s.client, items, func(items []Item) (grants []Grant, err error) {
		request := &ua.CreateMonitoredItemsRequest{SubscriptionID: s.id, TimestampsToReturn: ua.TimestampsToReturnBoth}
		for _, item := range items {
			request.ItemsToCreate = append(request.ItemsToCreate, &ua.MonitoredItemCreateRequest{
				ItemToMonitor: attributeOf(item.Node, ua.AttributeIDValue), MonitoringMode: ua.MonitoringModeReporting,
				RequestedParameters: &ua.MonitoringParameters{
					ClientHandle: item.Handle, SamplingInterval: milliseconds(s.interval), QueueSize: uint32(queue), DiscardOldest: true,
				},
			})
		}
		response, err := send[*ua.CreateMonitoredItemsResponse](ctx, s.client, request, s.client.setupTime())
		if err != nil {
			return nil, fmt.Errorf("monitor the nodes: %w", err)
		}
		for _, r := range response.Results {
			grants = append(grants, Grant{Status(r.StatusCode), duration(r.RevisedSamplingInterval), int(r.RevisedQueueSize)})
		}
		return grants, nil
	})
}

// A Report is what a server has had to say.
type Report struct {
	Changes []*ua.MonitoredItemNotification
	// Lost counts the messages that went missing, and that the server no longer had.
	Lost int
	// More tells that further changes are waiting.
	More bool
}

// Next waits for a report, which is empty if nothing has changed for a while. It first fetches the
// messages that were lost with a connection. Even with an error, the report may hold changes.
func (s *Subscription) Next(ctx context.Context) (report Report, err error) {
	request := &ua.PublishRequest{SubscriptionAcknowledgements: s.acks}
	response, err := send[*ua.PublishResponse](ctx, s.client, request, s.silence+s.client.timeout)
	if err != nil {
		return report, err
	}
	s.acks, report.More = nil, response.MoreNotifications
	message := response.NotificationMessage
	missed := int32(message.SequenceNumber - s.next) // the numbers wrap around
	if missed > maxRepublished {
		report.Lost, s.next = int(missed-maxRepublished), message.SequenceNumber-maxRepublished
	}
	for missed > 0 && s.next != message.SequenceNumber {
		if err := s.republish(ctx, &report); err != nil {
			return report, err // the message is not acknowledged, so it will be missed in turn
		}
	}
	return report, s.take(message, &report)
}

func (s *Subscription) republish(ctx context.Context, report *Report) error {
	request := &ua.RepublishRequest{SubscriptionID: s.id, RetransmitSequenceNumber: s.next}
	response, err := send[*ua.RepublishResponse](ctx, s.client, request, s.client.setupTime())
	switch {
	case err == nil && response.NotificationMessage.SequenceNumber == s.next && len(response.NotificationMessage.NotificationData) > 0:
		return s.take(response.NotificationMessage, report)
	case !s.client.Connected() || ctx.Err() != nil:
		return err
	}
	report.Lost++
	s.next = after(s.next)
	return nil
}

func (s *Subscription) take(message *ua.NotificationMessage, report *Report) error {
	if len(message.NotificationData) == 0 { // a keep-alive has the number of the message to come
		return nil
	}
	s.next = after(message.SequenceNumber)
	s.acks = append(s.acks, &ua.SubscriptionAcknowledgement{SubscriptionID: s.id, SequenceNumber: message.SequenceNumber})
	for _, data := range message.NotificationData {
		switch n := data.Value.(type) {
		case *ua.DataChangeNotification:
			report.Changes = append(report.Changes, n.MonitoredItems...)
		case *ua.StatusChangeNotification:
			return fmt.Errorf("it has ended the subscription: %w", Status(n.Status))
		}
	}
	return nil
}

// after returns the next number of a message, which is never zero.
func after(number uint32) uint32 { return number%math.MaxUint32 + 1 }
