export const Cart = ({ count }: { count: number }) => <p>{count} items</p>;
