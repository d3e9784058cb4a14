const suffixes = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];

/** A quantity as the server prints it, such as `500m` or `2Gi`, in thousandths. */
function thousandths(text: string): number {
  const [, amount, suffix = '', binary] = /^(.*?\d)([numkKMGTPE]?)(i?)$/.exec(text) ?? [];
  const power = suffixes.indexOf(suffix.replace('K', 'k')) - suffixes.indexOf('');
  return Math.round(Number(amount) * (binary ? 1024 : 1000) ** power * 1000);
}

/** The amounts, by resource, in a refusal by a ResourceQuota. The server gives them only in its message. */
function amountsIn(message: string, list: 'requested' | 'used' | 'limited'): Map<string, number> {
  const text = new RegExp(String.raw`exceeded quota: .*\b${list}: (\S+?),?(?: |$)`).exec(message)?.[1];
  const pairs = text?.split(',').map((pair) => pair.split('=')) ?? [];
  return new Map(pairs.map(([resource, amount]) => [resource!, thousandths(amount!)]));
}

/** Whether a message is a refusal by a ResourceQuota. Quotas are checked last, so the object is valid. */
export function exceedsQuota(message: string): boolean {
  return amountsIn(message, 'requested').size > 0;
}

/** Whether a new object fits its quota once an old one is gone, from the refusals to create each of them now. */
export function fitsInPlaceOf(refusalOfNew: string, refusalOfOld: string): boolean {
  const quota = (message: string): string | undefined => /exceeded quota: ([^,]+),/.exec(message)?.[1];
  if (quota(refusalOfNew) !== quota(refusalOfOld)) return false;
  const [used, limited] = [amountsIn(refusalOfNew, 'used'), amountsIn(refusalOfNew, 'limited')];
  const freed = amountsIn(refusalOfOld, 'requested');
  return [...amountsIn(refusalOfNew, 'requested')].every(
    ([resource, amount]) => used.get(resource)! - (freed.get(resource) ?? 0) + amount <= limited.get(resource)!,
  );
}
