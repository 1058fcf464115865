import { type AlertNotice, summaryOf } from '../../notice.ts';
import {
  type RenderContext,
  type Receiver,
  isAlert,
  jsonMessage,
  linkTo,
  testText,
} from './receiver.ts';

const LINES_SHOWN = 30;

const escape = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const line = (notice: AlertNotice): string =>
  `${notice.kind === 'trigger' ? '🔴' : '🟢'} ${summaryOf(notice)}${notice.message && `: ${notice.message}`}`;

function digest(context: RenderContext, notices: AlertNotice[]): string {
  const triggers = notices.filter(({ kind }) => kind === 'trigger').length;
  const hidden = notices.length - LINES_SHOWN;
  return [
    `Rollcall, org ${context.org}: ${triggers} firing, ${notices.length - triggers} resolved`,
    ...notices.slice(0, LINES_SHOWN).map(line),
    ...(hidden > 0 ? [`…and ${hidden} more. Run rollcall alerts for what fires now.`] : []),
    linkTo(null, context),
  ].join('\n');
}

/** A burst becomes one digest, in plain text. */
export const slack: Receiver = {
  batch: 10_000,
  gather: { quietMs: 3000, mostMs: 10_000 },
  restMs: 1000,
  render(items, context) {
    const notices = items.map(({ notice }) => notice).filter(isAlert);
    const text = escape(notices.length > 0 ? digest(context, notices) : testText(context));
    return [
      jsonMessage(new URL(context.destination.url), { text, mrkdwn: false, unfurl_links: false }),
    ];
  },
};
