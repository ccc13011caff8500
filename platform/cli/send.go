package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func (a *app) send() *cobra.Command {
	var f clientFlags
	var message agents.Message
	command := f.client(&cobra.Command{
		Use:     "send MODEL/AGENT [CONTENT]",
		Short:   "Send an agent a message, and print its reply",
		Example: "  platform send plant/meter --ontology maintenance reset",
		Args:    cobra.RangeArgs(1, 2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], true)
			if err != nil {
				return err
			}
			ctx, cancel := reading(ctx)
			defer cancel()
			if len(args) > 1 {
				message.Content = args[1]
			}
			reply, err := client.Send(ctx, target, message)
			switch {
			case err != nil:
				return err
			case f.json:
				err = writeJSON(a.out, reply)
			default:
				_, err = fmt.Fprintln(a.out, reply)
			}
			if p := reply.Performative; p == agents.Refuse || p == agents.Failure || p == agents.NotUnderstood {
				return fmt.Errorf("the reply is %s", p)
			}
			return err
		}),
	})
	command.Flags().StringVar(&message.Ontology, "ontology", "", "the message's ontology, `NAME`")
	command.Flags().StringVar((*string)(&message.Performative), "performative", string(agents.Request), "the message's performative, `NAME`")
	cobra.CheckErr(command.MarkFlagRequired("ontology"))
	return command
}
