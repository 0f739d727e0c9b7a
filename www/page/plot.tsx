const [WIDTH, HEIGHT] = [600, 130];

interface Props {
  title: string;
  /** One line for each strategy. */
  lines: number[][];
  format: (value: number) => string;
}

export function Plot({ title, lines, format }: Props) {
  const top = Math.max(1, ...lines.flat());
  const steps = Math.max(20, ...lines.map((line) => line.length - 1));
  const points = (line: number[]) =>
    line.map((value, step) => `${(step / steps) * WIDTH},${HEIGHT * (1 - value / top)}`).join(' ');
  return (
    <figure>
      <figcaption>
        {title}{' '}
        <small>
          0 to {format(top)}, over {lines[0]?.length} page views
        </small>
      </figcaption>
      <svg viewBox={`-2 -4 ${WIDTH + 4} ${HEIGHT + 8}`} preserveAspectRatio="none" role="img" aria-label={title}>
        {lines.map((line, index) => (
          <polyline key={index} className={`strategy-${index}`} points={points(line)} />
        ))}
      </svg>
    </figure>
  );
}
