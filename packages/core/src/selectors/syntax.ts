const NAME = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/
const DNS_PART = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/

/** Whether `text` is an RFC 1123 subdomain, as most objects' names must be. */
export const isDnsSubdomain = (text: string): boolean =>
  text.length <= 253 && text.split(".").every((part) => DNS_PART.test(part))

/** Whether `text` is an RFC 1123 label, as a namespace's name must be. */
export const isDnsLabel = (text: string): boolean => text.length <= 63 && DNS_PART.test(text)

/** Whether `text` can be the key of a label or an annotation. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf("/")
  return NAME.test(text.slice(slash + 1)) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)))
}

/** Whether `text` can be the value of a label. */
export const isLabelValue = (text: string): boolean => text === "" || NAME.test(text)
