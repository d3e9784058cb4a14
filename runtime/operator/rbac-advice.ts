/** The server lists every rule of a role that it will not let us grant, and not what to do about it. */
export function withRbacAdvice(message: string): string {
  const verb = /^(cluster)?rolebindings\./.test(message) ? '"bind" on the role' : '"escalate" on such roles';
  const advice = `it grants rights that the operator lacks. Add ${verb} under permissions in operator.yaml`;
  return message.replace(/user ".*permissions not currently held:[^]*/, advice);
}
