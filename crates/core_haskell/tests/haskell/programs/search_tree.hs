class Key a where
  less :: a -> a -> Bool

instance Key Int where less = (<)

data Tree k v = Leaf | Node (Tree k v) k v (Tree k v)

insert :: Key k => (k, v) -> Tree k v -> Tree k v
insert (k, v) Leaf = Node Leaf k v Leaf
insert entry@(k, v) (Node left key value right)
  | less k key = Node (insert entry left) key value right
  | less key k = Node left key value (insert entry right)
  | otherwise = Node left k v right

fromList = foldr insert Leaf

-- >>> fromList
-- :: Key a => [(a, b)] -> Tree a b
-- >>> fromList [(1, 'a'), (-2, 'b'), (1, 'c')]
-- Node (Node Leaf (-2) 'b' Leaf) 1 'a' Leaf :: Tree Int Char
