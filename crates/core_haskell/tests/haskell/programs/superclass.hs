class Same a where
  same :: a -> a -> Bool

class Same a => Order a where
  before :: a -> a -> Bool

instance Same Int where same = (==)
instance Order Int where before = (<)

atMost x y = same x y || before x y

sort [] = []
sort (x : xs) = sort (filter (`before` x) xs) ++ x : sort (filter (atMost x) xs)

-- >>> atMost
-- :: Order a => a -> a -> Bool
-- >>> sort
-- :: Order a => [a] -> [a]
-- >>> sort [3, 1, 2, 1]
-- [1,1,2,3] :: [Int]
-- >>> \a b -> (same a a, before b b)
-- :: (Same a, Order b) => a -> b -> (Bool, Bool)
