package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) hubCommand() *cobra.Command {
	cmd := commandGroup("hub", "Run, inspect or stop the process that stores threads", c.hubRunCommand(), c.hubStatusCommand(), c.hubStopCommand())
	cmd.Example = "  rota hub status"
	return cmd
}

func (c *cli) hubRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the hub in the foreground",
		Long: `Run the hub in the foreground. Other commands start one when they need it, so this is for
service managers. With bus.url set, it runs only the coordinator, on that bus.

--listen shares the hub with other machines. They set bus.url, and ROTA_BUS_TOKEN to what
the file hub.token in ROTA_HOME holds.`,
		Example: "  rota hub run\n  rota hub run --listen 0.0.0.0:4222 --tls-cert hub.pem --tls-key hub.key\n  ROTA_BUS_URL=nats://127.0.0.1:4222 rota hub run",
		Args:    takes(0, 0),
	}
	var opts hub.Options
	addDuration(cmd, &opts.IdleExit, "idle-exit", "exit after this long without a client (default: never)")
	cmd.Flags().StringVar(&opts.Listen, "listen", "", "also serve other machines, on this `host:port`")
	cmd.Flags().StringVar(&opts.CertFile, "tls-cert", "", "the certificate for --listen, as a PEM `file`")
	cmd.Flags().StringVar(&opts.KeyFile, "tls-key", "", "that certificate's key, as a PEM `file`")
	cmd.Flags().BoolVar(&opts.Unencrypted, "allow-unencrypted", false, "let --listen carry the credential and all threads without TLS")
	embedded := cmd.Flags().Bool("embedded", false, "run the embedded bus whatever the settings say")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := onlyForPeople("start a hub"); err != nil {
			return err
		}
		if !*embedded {
			switch a, err := c.open(); {
			case err != nil:
				return err
			case a.Config.Bus.URL == "":
			case opts.Sharing != hub.Sharing{} || opts.IdleExit != 0:
				return bus.ErrInvalid.With("with bus.url set, this runs only a coordinator, which neither listens nor exits when idle: add --embedded to run a hub")
			default:
				return unlessStopped(ctx, coordinate(ctx, a, slog.New(slog.NewTextHandler(a.Redactor().Writer(os.Stderr), nil))))
			}
		}
		home, err := config.Home()
		if err != nil {
			return err
		}
		opts.Logger = slog.New(slog.NewTextHandler(redact.New().Writer(hub.Home(home).LogTo(os.Stderr)), nil))
		return hub.Home(home).Run(ctx, opts)
	}
	return cmd
}

func coordinate(ctx context.Context, a *app.App, log *slog.Logger) error {
	conn, err := a.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	log.Info("connected, and waiting for the lead")
	return plans.Coordinate(ctx, conn, threads.CoordinatorOptions{Logger: log, Leading: func() { log.Info("leading") }})
}

func (c *cli) hubStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Say whether the hub is running, and exit 1 if it is not", Example: "  rota hub status --json", Args: takes(0, 0)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := c.open()
		if err != nil {
			return err
		}
		status, err := a.HubStatus(cmd.Context())
		switch {
		case err != nil:
		case *asJSON:
			err = c.printJSON(status)
		default:
			err = c.println(status.String())
		}
		if err == nil && !status.Running {
			return exitFailed
		}
		return err
	}
	return cmd
}

func (c *cli) hubStopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the hub, and every command that is connected to it", Example: "  rota hub stop", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := onlyForPeople("stop the hub"); err != nil {
				return err
			}
			home, err := config.Home()
			if err != nil {
				return err
			}
			switch found, err := hub.Home(home).Stop(cmd.Context()); {
			case err != nil:
				return err
			case found:
				c.screen.Notef("The hub has stopped.")
			default:
				c.screen.Notef("The hub was not running.")
			}
			return nil
		},
	}
}
